"""Resampling audio as it arrives."""

RESAMPLING_REACH = 110  # samples of the lower rate that soxr's filter reads on either side
