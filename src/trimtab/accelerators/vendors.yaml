# One row for each accelerator vendor. docs/accelerators.md describes the fields.

# Labels that promise an accelerator without saying whose.
presenceLabels: [k8s.amazonaws.com/accelerator]

vendors:
  - name: nvidia
    manufacturers: [NVIDIA]
    advertises: {nvidia.com/gpu: device}
    patterns: [nvidia.com/gpu.shared, nvidia.com/mig-*]
    presenceLabels: [nvidia.com/gpu.present, feature.node.kubernetes.io/pci-10de.present]
    labelPrefixes: [nvidia.com/]

  - name: amd
    manufacturers: [AMD]
    advertises: {amd.com/gpu: device}
    patterns: ["amd.com/?px_nps*"]
    presenceLabels: [feature.node.kubernetes.io/amd-gpu]
    labelPrefixes: [amd.com/, beta.amd.com/]

  - name: neuron
    manufacturers: [AWS, Annapurna]
    advertises: {aws.amazon.com/neuron: device, aws.amazon.com/neuroncore: core}
    patterns: [aws.amazon.com/neurondevice]
    onePool: true
    # EC2 counts 8 physical cores, which the default configuration pairs into 4. Err small.
    cores: {Trainium2: 4}

  - name: gaudi
    manufacturers: [Habana]
    advertises: {habana.ai/gaudi: device}
    presenceLabels: [feature.node.kubernetes.io/pci-1da3.present]
    labelPrefixes: [habana.ai/]

  - name: intel
    patterns: [gpu.intel.com/i915, gpu.intel.com/xe]
    labelPrefixes: [gpu.intel.com/]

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

  - name: directx
    patterns: [microsoft.com/directx]
