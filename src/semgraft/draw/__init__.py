"""Graphs as pictures: arcs over the sentence."""
