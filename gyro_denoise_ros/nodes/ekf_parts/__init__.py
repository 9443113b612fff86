"""The ekf node's inputs, files and services, apart from its main step."""
