"""Running a network: devices, tiling and timing."""
