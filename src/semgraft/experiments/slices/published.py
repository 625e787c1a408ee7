"""Figures from Prange and Chersoni, for GPT-2 on the Wall Street Journal. None of them is ours."""

SOURCE = (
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
