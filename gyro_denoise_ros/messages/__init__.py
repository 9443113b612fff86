"""ROS messages to and from samples, without rclpy."""
