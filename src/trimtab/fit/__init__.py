"""Would kube-scheduler put this pod on this node? One rule in each file; `Trial` applies them all."""
