"""Why a pod, node or group fares as it does, and the smallest change that would turn that."""
