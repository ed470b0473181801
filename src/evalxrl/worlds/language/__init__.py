"""Worlds in which a language model routes tickets, with faults in its adapter."""
