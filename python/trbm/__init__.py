"""Temporal Restricted Boltzmann Machines."""
