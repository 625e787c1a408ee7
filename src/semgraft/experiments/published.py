"""The figures that the two papers print. None of them is ours."""

DEAR_SOURCE = "Cardona Ruiz, Fokkens and Donatelli, one seed each"

SYSTEMS = ("LEAR", "DEAR", "Transformer", "AM-Parser", "LLaMA 3 8B", "Mistral 7B")

TABLE_1 = {
    "PP_3": (100.0, 99.4, 98.7, 100.0, 96.0, 94.9),
    "PP_5-12": (100.0, 38.0, 13.1, 100.0, 21.5, 29.3),
    "CP_3": (100.0, 99.0, 32.6, 100.0, 80.1, 66.8),
    "CP_5-12": (100.0, 31.9, 0.2, 100.0, 8.5, 7.9),
    "center_embed_3": (0.0, 95.9, 0.0, 100.0, 17.3, 0.0),
    "center_embed_5-12": (0.0, 23.4, 0.0, 99.5, 0.1, 0.3),
    "PP_modif_subj": (66.9, 16.9, 0.0, 57.6, 46.0, 16.2),
    "PP_modif_iobj": (67.4, 0.6, 42.5, 90.4, 74.9, 61.3),
    "RC_modif_subj": (0.0, 3.6, 0.0, 55.8, 22.6, 28.0),
    "RC_modif_iobj": (0.0, 1.8, 34.4, 74.4, 62.4, 47.5),
    "RC_iobj_extracted": (0.0, 99.9, 4.7, 0.0, 6.1, 0.0),
    "Q_dobj_ditransV": (48.7, 70.1, 2.8, 29.4, 5.5, 40.6),
    "Q_iobj_ditransV": (100.0, 94.1, 35.9, 41.4, 11.1, 17.7),
    "Q_subj_active": (100.0, 99.0, 96.7, 99.8, 96.5, 97.7),
    "Q_subj_passive": (100.0, 100.0, 27.4, 100.0, 18.7, 40.1),
    "Q_modified_NPs": (38.0, 14.9, 17.6, 55.6, 27.3, 31.5),
    "Q_long_mv": (0.0, 7.8, 4.0, 0.0, 10.9, 33.6),
}
OVERALL = (54.2, 53.1, 24.2, 70.8, 35.6, 36.1)

DEPTHS = range(5, 13)
TABLE_2 = {
    "PP_5-12": {
        "accuracy": (93.6, 91.2, 68.8, 40.0, 20.8, 1.6, 1.6, 0.8),
        "composer_reward": (99.0, 97.7, 90.9, 82.4, 75.5, 66.0, 62.7, 58.1),
        "solver_reward": (100.0, 100.0, 99.9, 99.8, 99.7, 99.9, 99.7, 99.9),
    },
    "CP_5-12": {
        "accuracy": (70.4, 59.2, 30.4, 11.2, 6.4, 2.4, 0.8, 0.8),
        "composer_reward": (92.5, 88.0, 80.8, 71.6, 66.6, 69.6, 64.7, 60.9),
        "solver_reward": (98.6, 99.3, 99.1, 99.1, 99.5, 99.1, 99.6, 99.6),
    },
    "center_embed_5-12": {
        "accuracy": (93.6, 61.6, 20.8, 3.2, 0.8, 0.8, 0.0, 0.0),
        "composer_reward": (98.3, 89.9, 76.4, 63.4, 58.2, 55.4, 48.0, 45.5),
        "solver_reward": (99.4, 95.4, 93.1, 94.0, 95.2, 93.5, 93.0, 90.7),
    },
}

TABLE_5 = {"LEAR": (1, 73.4), "DEAR": (3, 1184.2)}
"""Epochs, and minutes in all."""

_SLIP = (
    " (in the authors' notebook these are the shares with a reward of 1, with the modules swapped;"
    " its error shares are {} and {})"
)
ERROR_SHARES = {
    ("DEAR", "RC_modif_subj"): "51 with a Composer error, 14 with a Solver error"
    + _SLIP.format(86, 49),
    ("DEAR", "RC_modif_iobj"): "20 with a Composer error, 56 with a Solver error"
    + _SLIP.format(44, 80),
    ("DEAR", "Q_long_mv"): "92.2 wrong, with the question word on the nearest predicate",
    ("LEAR", "RC_modif_subj"): "34.5 with only the errors that its design forces",
    ("LEAR", "RC_modif_iobj"): "53.6 with only the errors that its design forces",
    ("LEAR", "RC_iobj_extracted"): "25.3 with only the errors that its design forces",
}
"""Section 5, as percentages of a category's sentences."""

SLICES_SOURCE = (
    "Prange and Chersoni, *Empirical Sufficiency Lower Bounds for Language Modeling with "
    "Locally-Bootstrapped Semantic Structures*"
)

PERPLEXITY = {
    "EDS": {"pretrained": 59.0, "none": 46.0, "full": 24.7, "binary": 28.0},
    "PTG": {"pretrained": 59.0, "none": 46.0, "full": 26.8, "binary": 33.9},
}
"""Table 2."""

PREDICTION = {"EDS": (9, 29, 90, 68), "PTG": (8, 18, 84, 68)}
"""Section 6.1 and Table 3: the best layer, macro-accuracy, micro-accuracy and F."""

NOISE = {
    "gold": ("100", "100", "100", "sufficient", "sufficient"),
    "anchors 0.9": ("95", "99", "97", "sufficient", "sufficient"),
    "anchors 0.8": ("81", "97", "91", "sufficient", "sufficient"),
    "anchors 0.7": ("65", "95", "84", "sufficient", "sufficient"),
    "anchors 0.6": ("53", "93", "76", "sufficient", "sufficient"),
    "anchors 0.5": ("34", "88", "63", "sufficient", "sufficient"),
    "anchors 0.4": ("25", "87", "56", "sufficient", "unclear"),
    "anchors 0.3": ("19", "85", "49", "sufficient", "not sufficient"),
    "anchors 0.2": ("17", "84", "48", "sufficient", "not sufficient"),
    "anchors 0.1": ("14", "83", "44", "sufficient", "unclear"),
    "anchors 0": ("13", "82", "41", "sufficient", "not sufficient"),
    "bits 0.9": ("17", "90", "75", "sufficient", "sufficient"),
    "bits 0.8": ("2", "80", "58", "sufficient", "sufficient"),
    "bits 0.7": ("<1", "70", "44", "unclear", "unclear"),
    "bits 0.6": ("<1", "60", "34", "not sufficient", "not sufficient"),
    "bits 0.5": ("0", "50", "26", "not sufficient", "not sufficient"),
    "bits 0.2": ("", "", "", "sufficient", "sufficient"),
    "bits 0.1": ("0", "11", "5", "sufficient", "sufficient"),
    "bits 0": ("0", "1", "2", "sufficient", "sufficient"),
    "predicted": ("29", "90", "68", "not sufficient", "not sufficient"),
}
"""Table 3 and section 6.2: EDS's macro-accuracy, micro-accuracy, F and verdict; PTG's verdict."""
