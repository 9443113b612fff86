# The denoiser alone, ahead of another filter. See docs/recipes.md.
/**/denoiser:
  ros__parameters:
    model: sru  # or lstm, nas, or the path of a model from `gyro-denoise train denoiser`
    gyro_unit: rad/s  # or deg/s
    accel_unit: m/s^2  # or g
