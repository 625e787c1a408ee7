"""Penman notation, for AMR and for any other graph.

Penman itself holds only a connected graph with one top and plain roles. The rest is written so
that other tools can still parse it: anchors as `:lnk "<0:3>"`, an edge's attributes after `|` in
its role, and a `graph-parts` root above a graph that has several parts, several tops or none.
"""

from semgraft.formats.penman.reading import evidence, scan
from semgraft.formats.penman.writing import write, write_record
from semgraft.formats.traits import Notation

NOTATION = Notation("graph", evidence, scan, write, write_record)
