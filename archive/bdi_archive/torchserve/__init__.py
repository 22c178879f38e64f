"""Starting, configuring and stopping TorchServe."""
