# A car with a GNSS receiver, and wheel speed if it has any. See docs/recipes.md.
/**:
  ros__parameters:
    # The next drive starts with what this one learned of the car.
    calibration_file: ~/car_calibration.npz
