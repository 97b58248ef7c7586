"""A whole model on audio: classification, detection, calibration and export."""
