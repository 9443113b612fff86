# An indoor robot beside AMCL or slam_toolbox, which keep map to odom. See docs/recipes.md.
/**/ekf:
  ros__parameters:
    use_gnss: false
    publish_map_tf: false
    two_d_mode: true
    calibration_file: ~/robot_calibration.npz
