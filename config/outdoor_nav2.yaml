# An outdoor robot that Nav2 drives by GNSS, with no AMCL or SLAM. See docs/recipes.md.
/**/ekf:
  ros__parameters:
    two_d_mode: true
    # A point on your site, so that maps and goals mean the same places at each start.
    # datum: [48.7758, 9.1829, 0.0]
    calibration_file: ~/robot_calibration.npz
