# One row for each accelerator vendor. docs/accelerators.md describes the fields, and says which figures are unverified.
apiVersion: trimtab/v1
kind: Accelerators

# Labels that promise an accelerator without saying whose.
presenceLabels: [k8s.amazonaws.com/accelerator, cluster-api/accelerator]

vendors:
  - name: nvidia
    manufacturers: [NVIDIA]
    advertises: {nvidia.com/gpu: device}
    patterns: [nvidia.com/gpu.shared, nvidia.com/mig-*]
    presenceLabels: [nvidia.com/gpu.present, feature.node.kubernetes.io/pci-10de.present]
    labelPrefixes: [nvidia.com/]
    readyLabels: {nvidia.com/mig.config.state: success}
    labels:
      <<: &gpu-labels
        karpenter.k8s.aws/instance-gpu-name: "{model:lower}"
        karpenter.k8s.aws/instance-gpu-manufacturer: "{manufacturer:lower}"
        karpenter.k8s.aws/instance-gpu-count: "{count}"
        karpenter.k8s.aws/instance-gpu-memory: "{memoryMib}"
        eks.amazonaws.com/instance-gpu-name: "{model:lower}"
        eks.amazonaws.com/instance-gpu-manufacturer: "{manufacturer:lower}"
        eks.amazonaws.com/instance-gpu-count: "{count}"
        eks.amazonaws.com/instance-gpu-memory: "{memoryMib}"
        k8s.amazonaws.com/accelerator: "{manufacturer:lower}-{model:lower}"
      k8s.amazonaws.com/accelerator: "{kind}"
      feature.node.kubernetes.io/pci-10de.present: "true"
      nvidia.com/gpu.present: "true"
      nvidia.com/gpu.product: "{product}{shared}"
      nvidia.com/gpu.count: "{count}"
      nvidia.com/gpu.replicas: "{replicas}"
      nvidia.com/gpu.memory: "{memory}"
      nvidia.com/gpu.family: "{architecture:lower}"
      nvidia.com/gpu.compute.major: "{major}"
      nvidia.com/gpu.compute.minor: "{minor}"
    partitions:
      label: nvidia.com/mig.config
      prefix: all-
      resource: nvidia.com/mig-{profile}
      strategyLabel: nvidia.com/mig.strategy
      single:
        nvidia.com/gpu.product: "{product}-MIG-{profile}{shared}"
        nvidia.com/gpu.count: "{count}"
        nvidia.com/gpu.replicas: "{replicas}"
        nvidia.com/gpu.memory: null
      mixed:
        nvidia.com/gpu.replicas: null
        nvidia.com/mig-{profile}.product: "{product}-MIG-{profile}{shared}"
        nvidia.com/mig-{profile}.count: "{count}"
    sharing: {label: nvidia.com/gpu.replicas, renamed: .shared, mark: -SHARED}
    dra:
      driver: gpu.nvidia.com
      classes:
        gpu.nvidia.com: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
        mig.nvidia.com: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'
      attributes:
        type: gpu
        brand: "{brand}"
        productName: "{product}"
        architecture: "{architecture}"
        cudaComputeCapability: {version: "{major}.{minor}.0"}
      capacity: {memory: "{usableMib}Mi"}
    # `memory` is the total that nvidia-smi shows. The DRA driver may publish less.
    models:
      - words: {product: "NVIDIA {model}", brand: Nvidia, memory: "{usableMib}", kind: "nvidia-{model:lower}"}
      - model: V100
        words: {brand: Tesla, architecture: Volta, major: 7, minor: 0, memory: "{memoryMib}", kind: nvidia-tesla-v100}
      - {model: V100, memoryMib: 16384, words: {product: Tesla V100-SXM2-16GB, usableMib: 16160}}
      - {model: V100, memoryMib: 32768, words: {product: Tesla V100-SXM2-32GB, usableMib: 32510}}
      - {model: T4, words: &t4 {architecture: Turing, major: 7, minor: 5, memory: 15360, usableMib: 15360}}
      - {model: T4, words: {product: Tesla T4, kind: nvidia-tesla-t4}}
      - {model: T4g, words: {<<: *t4, product: NVIDIA T4G}}
      - {model: A10G, words: {architecture: Ampere, major: 8, minor: 6, memory: 23028, usableMib: 22528}}
      - model: A100
        words: {architecture: Ampere, major: 8, minor: 0, memory: "{memoryMib}", kind: nvidia-tesla-a100}
      - model: A100
        memoryMib: 40960
        words: {product: NVIDIA A100-SXM4-40GB, usableMib: 40960}
        profiles: {1g.5gb: 7, 1g.10gb: 4, 2g.10gb: 3, 3g.20gb: 2, 4g.20gb: 1, 7g.40gb: 1}
        mixes: {balanced: {1g.5gb: 2, 2g.10gb: 1, 3g.20gb: 1}}
      - model: A100
        memoryMib: 81920
        words: {product: NVIDIA A100-SXM4-80GB, usableMib: 81920}
        profiles: &profiles-80 {1g.10gb: 7, 1g.20gb: 4, 2g.20gb: 3, 3g.40gb: 2, 4g.40gb: 1, 7g.80gb: 1}
        mixes: &mixes-80 {balanced: {1g.10gb: 2, 2g.20gb: 1, 3g.40gb: 1}}
      - model: A30
        words: {architecture: Ampere, major: 8, minor: 0}
        profiles: {1g.6gb: 4, 2g.12gb: 2, 4g.24gb: 1}
      - {model: L4, words: {architecture: Ada Lovelace, major: 8, minor: 9}}
      - {model: L4, fraction: false, words: {memory: 23034, usableMib: 22500}}
      - {model: L40S, words: {architecture: Ada Lovelace, major: 8, minor: 9, memory: 46068, usableMib: 45400}}
      - model: H100
        words: {product: NVIDIA H100 80GB HBM3, architecture: Hopper, major: 9, minor: 0, memory: 81559, usableMib: 81152}
        profiles: *profiles-80
        mixes: *mixes-80
      - model: H200
        words: {architecture: Hopper, major: 9, minor: 0, memory: 143771, usableMib: 140000}
        profiles: {1g.18gb: 7, 1g.35gb: 4, 2g.35gb: 3, 3g.71gb: 2, 4g.71gb: 1, 7g.141gb: 1}
        mixes: {balanced: {1g.18gb: 2, 2g.35gb: 1, 3g.71gb: 1}}
      - model: B200
        words: {architecture: Blackwell, major: 10, minor: 0, memory: 183359, usableMib: 182272}
        profiles: {1g.23gb: 7, 1g.45gb: 4, 2g.45gb: 3, 3g.90gb: 2, 4g.90gb: 1, 7g.180gb: 1}
        mixes: {balanced: {1g.23gb: 2, 2g.45gb: 1, 3g.90gb: 1}}
      - model: B300
        words: {product: NVIDIA B300 SXM6 AC, architecture: Blackwell, major: 10, minor: 3, memory: 275040}
        profiles: {1g.34gb: 7, 1g.67gb: 4, 2g.67gb: 3, 3g.135gb: 2, 4g.135gb: 1, 7g.269gb: 1}
        mixes: {balanced: {1g.34gb: 2, 2g.67gb: 1, 3g.135gb: 1}}
      - model: RTX PRO 4500
        words: &rtx {product: NVIDIA RTX PRO 4500 Blackwell Server Edition, architecture: Blackwell, major: 12, minor: 0}
      - model: RTX PRO Server 6000
        words: {<<: *rtx, product: NVIDIA RTX PRO 6000 Blackwell Server Edition, memory: 97887}
        profiles: {1g.24gb: 4, 2g.48gb: 2, 4g.96gb: 1}
      # A fraction of a GPU is a virtual one, named and branded after its profile.
      - {fraction: true, words: {product: null, brand: null}}
      - {model: L4, memoryMib: 2861, words: {product: NVIDIA L4-3Q, memory: 3072}}
      - {model: L4, memoryMib: 5722, words: {product: NVIDIA L4-6Q, memory: 6144}}
      - {model: L4, memoryMib: 11444, words: {product: NVIDIA L4-12Q, memory: 12288}}

  - name: amd
    manufacturers: [AMD]
    advertises: {amd.com/gpu: device}
    patterns: ["amd.com/?px_nps*"]
    presenceLabels: [feature.node.kubernetes.io/amd-gpu]
    labelPrefixes: [amd.com/, beta.amd.com/]
    # The product name comes from the board's firmware, and does not follow from the cloud's name for it.
    labels:
      <<: *gpu-labels
      feature.node.kubernetes.io/amd-gpu: "true"
      amd.com/gpu.family: "{family}"
      amd.com/gpu.device-id: "{deviceId}"
      amd.com/gpu.vram: "{vram}"
      amd.com/gpu.cu-count: "{computeUnits}"
    partitions:
      label: amd.com/compute-memory-partition
      resource: amd.com/{profile}
      single: &amd-partition {amd.com/gpu.vram: null, amd.com/gpu.cu-count: null}
      mixed: *amd-partition
    dra:
      driver: gpu.amd.com
      classes: {gpu.amd.com: device.driver == 'gpu.amd.com'}
      attributes: {type: amdgpu}
      capacity: {memory: "{usableMib}Mi"}
    models:
      - {model: Radeon Pro V520, words: {family: NV, deviceId: 7362, vram: 8G, computeUnits: 36}}
      - model: MI300X
        words: {family: AI, vram: 192G, computeUnits: 304}
        profiles: {spx_nps1: 1, cpx_nps1: 8, cpx_nps4: 8}

  - name: neuron
    manufacturers: [AWS, Annapurna]
    advertises: {aws.amazon.com/neuron: device, aws.amazon.com/neuroncore: core}
    patterns: [aws.amazon.com/neurondevice]
    onePool: true
    labels: &accelerator-labels
      karpenter.k8s.aws/instance-accelerator-name: "{model:lower}"
      karpenter.k8s.aws/instance-accelerator-manufacturer: "{manufacturer:lower}"
      karpenter.k8s.aws/instance-accelerator-count: "{count}"
      eks.amazonaws.com/instance-accelerator-name: "{model:lower}"
      eks.amazonaws.com/instance-accelerator-manufacturer: "{manufacturer:lower}"
      eks.amazonaws.com/instance-accelerator-count: "{count}"
      k8s.amazonaws.com/accelerator: "{manufacturer:lower}-{model:lower}"
    dra:
      driver: neuron.aws.com
      classes: {neuron.aws.com: device.driver == 'neuron.aws.com'}
      attributes: {resourceType: neuron_device, instanceType: "{instanceType}"}
    models:
      # EC2 counts 8 physical cores, which the default configuration pairs into 4. Err small.
      - {model: Trainium2, cores: 4}

  - name: gaudi
    manufacturers: [Habana]
    advertises: {habana.ai/gaudi: device}
    presenceLabels: [feature.node.kubernetes.io/pci-1da3.present]
    labelPrefixes: [habana.ai/]
    labels: {<<: *gpu-labels, feature.node.kubernetes.io/pci-1da3.present: "true"}
    dra:
      driver: gaudi.intel.com
      classes: {gaudi.intel.com: device.driver == 'gaudi.intel.com'}
      attributes: {healthy: true, model: "{generation}"}
    models:
      - {model: Gaudi HL-205, words: {generation: Gaudi}}

  # Which of the two resources it is depends on the kernel driver, so only a tag or a live node can tell.
  - name: intel
    patterns: [gpu.intel.com/i915, gpu.intel.com/xe]
    labelPrefixes: [gpu.intel.com/, intel.feature.node.kubernetes.io/]
    dra:
      driver: gpu.intel.com
      classes: {gpu.intel.com: device.driver == 'gpu.intel.com'}

  - name: qualcomm
    manufacturers: [Qualcomm]
    advertises: {qualcomm.com/qaic: device}
    labels: *accelerator-labels

  # The resource is named after the shell that is loaded, so only a tag or a live node can tell.
  - name: xilinx
    manufacturers: [Xilinx]
    patterns: [xilinx.com/fpga-*]

  - name: tpu
    patterns: [google.com/tpu]
    presenceLabels: [cloud.google.com/gke-tpu-accelerator]
    dra:
      driver: tpu.google.com
      classes: {tpu.google.com: device.driver == 'tpu.google.com'}

  - name: directx
    patterns: [microsoft.com/directx]
