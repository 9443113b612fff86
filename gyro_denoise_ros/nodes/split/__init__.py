"""What the nodes need only when each runs in a process of its own."""
