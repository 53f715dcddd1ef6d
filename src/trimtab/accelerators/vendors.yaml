# One row for each accelerator vendor. docs/accelerators.md describes the fields.
apiVersion: trimtab/v1
kind: Accelerators

# Labels that promise an accelerator without saying whose.
presenceLabels: [k8s.amazonaws.com/accelerator]

vendors:
  - name: nvidia
    manufacturers: [NVIDIA]
    advertises: {nvidia.com/gpu: device}
    patterns: [nvidia.com/gpu.shared, nvidia.com/mig-*]
    presenceLabels: [nvidia.com/gpu.present, feature.node.kubernetes.io/pci-10de.present]
    labelPrefixes: [nvidia.com/]
    dra:
      driver: gpu.nvidia.com
      classes:
        gpu.nvidia.com: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'gpu'
        mig.nvidia.com: device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig'
      devices:
        - attributes: {type: gpu, brand: Nvidia, productName: "NVIDIA {model}"}
          capacity: {memory: "{memoryMib}Mi"}
        - model: V100
          attributes:
            brand: Tesla
            architecture: Volta
            cudaComputeCapability: {version: 7.0.0}
        - {model: V100, memoryMib: 16384, attributes: {productName: Tesla V100-SXM2-16GB}, capacity: {memory: 16160Mi}}
        - {model: V100, memoryMib: 32768, attributes: {productName: Tesla V100-SXM2-32GB}, capacity: {memory: 32510Mi}}
        - model: T4
          attributes:
            productName: Tesla T4
            architecture: Turing
            cudaComputeCapability: {version: 7.5.0}
          capacity: {memory: 15Gi}
        - model: T4g
          attributes:
            productName: NVIDIA T4G
            architecture: Turing
            cudaComputeCapability: {version: 7.5.0}
          capacity: {memory: 15Gi}
        - model: A10G
          attributes:
            architecture: Ampere
            cudaComputeCapability: {version: 8.6.0}
          capacity: {memory: 22Gi}
        - model: A100
          attributes:
            architecture: Ampere
            cudaComputeCapability: {version: 8.0.0}
        - {model: A100, memoryMib: 40960, attributes: {productName: NVIDIA A100-SXM4-40GB}, capacity: {memory: 40Gi}}
        - {model: A100, memoryMib: 81920, attributes: {productName: NVIDIA A100-SXM4-80GB}, capacity: {memory: 80Gi}}
        - model: L4
          attributes:
            architecture: Ada Lovelace
            cudaComputeCapability: {version: 8.9.0}
        - {model: L4, fraction: false, capacity: {memory: 22888Mi}}
        - model: L40S
          attributes:
            architecture: Ada Lovelace
            cudaComputeCapability: {version: 8.9.0}
          capacity: {memory: 45776Mi}
        - model: H100
          attributes:
            productName: NVIDIA H100 80GB HBM3
            architecture: Hopper
            cudaComputeCapability: {version: 9.0.0}
          capacity: {memory: 81152Mi}
        - model: H200
          attributes:
            architecture: Hopper
            cudaComputeCapability: {version: 9.0.0}
          capacity: {memory: 140000Mi}
        - model: B200
          attributes:
            architecture: Blackwell
            cudaComputeCapability: {version: 10.0.0}
          capacity: {memory: 178Gi}
        - model: B300
          attributes:
            productName: NVIDIA B300 SXM6 AC
            architecture: Blackwell
            cudaComputeCapability: {version: 10.3.0}
        - model: RTX PRO 4500
          attributes:
            productName: NVIDIA RTX PRO 4500 Blackwell Server Edition
            architecture: Blackwell
            cudaComputeCapability: {version: 12.0.0}
        - model: RTX PRO Server 6000
          attributes:
            productName: NVIDIA RTX PRO 6000 Blackwell Server Edition
            architecture: Blackwell
            cudaComputeCapability: {version: 12.0.0}
        # A fraction of a GPU is a virtual one, named and branded after its profile.
        - {fraction: true, attributes: {productName: null, brand: null}}

  - name: amd
    manufacturers: [AMD]
    advertises: {amd.com/gpu: device}
    patterns: ["amd.com/?px_nps*"]
    presenceLabels: [feature.node.kubernetes.io/amd-gpu]
    labelPrefixes: [amd.com/, beta.amd.com/]
    dra:
      driver: gpu.amd.com
      classes: {gpu.amd.com: device.driver == 'gpu.amd.com'}
      devices:
        # productName comes from the board's firmware, and does not follow from the cloud's name for it.
        - attributes: {type: amdgpu}
          capacity: {memory: "{memoryMib}Mi"}

  - name: neuron
    manufacturers: [AWS, Annapurna]
    advertises: {aws.amazon.com/neuron: device, aws.amazon.com/neuroncore: core}
    patterns: [aws.amazon.com/neurondevice]
    onePool: true
    # EC2 counts 8 physical cores, which the default configuration pairs into 4. Err small.
    cores: {Trainium2: 4}
    dra:
      driver: neuron.aws.com
      classes: {neuron.aws.com: device.driver == 'neuron.aws.com'}
      devices:
        - attributes: {resourceType: neuron_device, instanceType: "{instanceType}"}

  - name: gaudi
    manufacturers: [Habana]
    advertises: {habana.ai/gaudi: device}
    presenceLabels: [feature.node.kubernetes.io/pci-1da3.present]
    labelPrefixes: [habana.ai/]
    dra:
      driver: gaudi.intel.com
      classes: {gaudi.intel.com: device.driver == 'gaudi.intel.com'}
      devices:
        - attributes: {healthy: true}
        - {model: Gaudi HL-205, attributes: {model: Gaudi}}

  - name: intel
    patterns: [gpu.intel.com/i915, gpu.intel.com/xe]
    labelPrefixes: [gpu.intel.com/]
    dra:
      driver: gpu.intel.com
      classes: {gpu.intel.com: device.driver == 'gpu.intel.com'}

  - name: qualcomm
    manufacturers: [Qualcomm]
    advertises: {qualcomm.com/qaic: device}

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
