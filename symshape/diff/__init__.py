"""Whether one model can stand in for another: it accepts the same inputs, and gives the same shapes and dtypes."""
