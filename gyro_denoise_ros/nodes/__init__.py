"""ROS 2 adapters around the stages. The only package that imports rclpy."""
