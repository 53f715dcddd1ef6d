"""Every setting that shapes a decision. Times are seconds."""

from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from trimtab.model.group import NodeGroup
from trimtab.model.profile import Profile
from trimtab.model.window import Window


class Bounds(NamedTuple):
    least: int
    most: int
    kind: str = ""
    """Of accelerator, as the nodes' label names it."""


class Portion(NamedTuple):
    amount: int
    percent: bool

    def of(self, whole: int) -> int:
        return -(-self.amount * whole // 100) if self.percent else self.amount


class Band(NamedTuple):
    """Pods from this priority up to the next band's are evicted together."""

    priority: int
    grace: int
    """The cap on their grace period; 0 is none."""


class Policy(Struct, frozen=True, kw_only=True):
    scan_interval: float = 10
    frequent_loops_enabled: bool = True
    dry_run: bool = False
    write_status_configmap: bool = True

    # Which pods count.
    new_pod_scale_up_delay: float = 0
    expendable_pods_priority_cutoff: int = -10
    bypassed_scheduler_names: tuple[str, ...] = ()
    allowed_scheduler_names: tuple[str, ...] = ()
    enable_proactive_scaleup: bool = False
    pod_injection_limit: int = 5000
    enable_dynamic_resource_allocation: bool = True
    scheduler_config_file: Profile = Profile()

    # What a new node is like.
    startup_taint: tuple[str, ...] = ()
    startup_taint_prefix: tuple[str, ...] = ()
    ignore_taint: tuple[str, ...] = ()
    status_taint: tuple[str, ...] = ()
    force_ds: bool = False
    scale_from_unschedulable: bool = False
    node_info_cache_expire_time: float = 87600 * 3600
    enable_csi_node_aware_scheduling: bool = True
    node_label_families: tuple[str, ...] = ()

    # Scale-up.
    expander: tuple[str, ...] = ("cheapest",)
    placement: Literal["robust", "tight", "steered"] = "robust"
    balance_similar_node_groups: bool = False
    balancing_ignore_label: tuple[str, ...] = ()
    balancing_label: tuple[str, ...] = ()
    memory_difference_ratio: float = 0.015
    max_allocatable_difference_ratio: float = 0.05
    max_free_difference_ratio: float = 0.05
    parallel_scale_up: bool = False
    salvo_scale_up: bool = False
    salvo_scale_up_budget: float = 60
    scale_up_from_zero: bool = True

    # Gangs.
    gang_hold_time: float = 900
    enable_provisioning_requests: bool = False
    provisioning_request_initial_backoff_time: float = 60
    provisioning_request_max_backoff_time: float = 600
    check_capacity_processor_instance: str = ""

    # Limits.
    max_nodes_total: int = 0
    max_nodes_per_scaleup: int = 1000
    cores_total: Bounds = Bounds(0, 320_000)
    memory_total: Bounds = Bounds(0, 6_400_000)
    gpu_total: tuple[Bounds, ...] = ()
    enforce_node_group_min_size: bool = False
    capacity_quotas_enabled: bool = False

    # Spare room.
    capacity_buffer_controller_enabled: bool = False
    capacity_buffer_pod_injection_enabled: bool = False
    capacity_buffer_pod_dry_run_enabled: bool = True

    # Health.
    max_node_provision_time: float = 900
    max_node_startup_time: float = 900
    max_total_unready_percentage: float = 45
    ok_total_unready_count: int = 3
    initial_node_group_backoff_duration: float = 300
    max_node_group_backoff_duration: float = 1800
    node_group_backoff_reset_timeout: float = 10800
    force_delete_unregistered_nodes: bool = False
    force_delete_failed_nodes: bool = False
    max_broken_node_drains: int = 0
    drain_on_rebalance_advice: bool = False

    # Which nodes go.
    scale_down_enabled: bool = True
    scale_down_unready_enabled: bool = True
    scale_down_delay_after_add: float = 600
    scale_down_delay_after_delete: float = 0
    scale_down_delay_after_failure: float = 180
    scale_down_delay_type_local: bool = False
    scale_down_unneeded_time: float = 600
    scale_down_unready_time: float = 1200
    scale_down_utilization_threshold: float = 0.5
    scale_down_gpu_utilization_threshold: float = 0.5
    ignore_daemonsets_utilization: bool = False
    ignore_mirror_pods_utilization: bool = False
    skip_nodes_with_system_pods: bool = True
    blocking_system_pod_distruption_timeout: float = 3600
    skip_nodes_with_local_storage: bool = True
    skip_nodes_with_custom_controller_pods: bool = True
    evict_in_turn: bool = False
    min_replica_count: int = 0
    unremovable_node_recheck_timeout: float = 300

    consolidate: bool = False
    consolidation_min_saving: float = 10
    consolidation_budget: Portion = Portion(10, percent=True)
    consolidation_windows: tuple[Window, ...] = ()

    # How they go.
    max_bulk_soft_taint_count: int = 10
    max_bulk_soft_taint_time: float = 3
    node_deletion_candidate_ttl: float = 0
    max_scale_down_parallelism: int = 10
    max_drain_parallelism: int = 1
    cordon_node_before_terminating: bool = True
    node_delete_delay_after_taint: float = 5
    max_graceful_termination_sec: int = 600
    drain_priority_config: tuple[Band, ...] = ()
    max_pod_eviction_time: float = 120
    daemonset_eviction_for_empty_nodes: bool = False
    daemonset_eviction_for_occupied_nodes: bool = True
    node_deletion_delay_timeout: float = 120
    node_deletion_batcher_interval: float = 0

    @property
    def keeps_buffers(self) -> bool:
        return self.capacity_buffer_controller_enabled or self.capacity_buffer_pod_injection_enabled

    def for_group(self, group: NodeGroup | None) -> "Policy":
        return replace(self, **group.options) if group and group.options else self
