"""Every setting that shapes a decision. Times are seconds; the defaults are Cluster Autoscaler's, but for
the expander."""

from msgspec import Struct


class Policy(Struct, frozen=True, kw_only=True):
    scan_interval: float = 10

    expander: tuple[str, ...] = ("cheapest",)
    balance_similar_node_groups: bool = False
    max_nodes_total: int = 0
    new_pod_scale_up_delay: float = 0
    expendable_pods_priority_cutoff: int = -10
    startup_taint: tuple[str, ...] = ()
    max_node_provision_time: float = 900
    max_node_startup_time: float = 900
    initial_node_group_backoff_duration: float = 300
    max_node_group_backoff_duration: float = 1800
    node_group_backoff_reset_timeout: float = 10800

    scale_down_enabled: bool = True
    scale_down_delay_after_add: float = 600
    scale_down_delay_after_delete: float = 0
    scale_down_delay_after_failure: float = 180
    scale_down_unneeded_time: float = 600
    scale_down_unready_time: float = 1200
    scale_down_utilization_threshold: float = 0.5
    scale_down_gpu_utilization_threshold: float = 0.5
    ignore_daemonsets_utilization: bool = False
    skip_nodes_with_system_pods: bool = True
    blocking_system_pod_distruption_timeout: float = 3600
    skip_nodes_with_local_storage: bool = True
    skip_nodes_with_custom_controller_pods: bool = True

    max_scale_down_parallelism: int = 10
    max_drain_parallelism: int = 1
    cordon_node_before_terminating: bool = True
    node_delete_delay_after_taint: float = 5
    max_graceful_termination_sec: int = 600
    max_pod_eviction_time: float = 120

    write_status_configmap: bool = True
