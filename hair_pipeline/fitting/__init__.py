"""Learns what is specific to one generator, from that generator's own samples."""
