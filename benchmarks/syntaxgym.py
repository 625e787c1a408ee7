"""GPT-2 on SyntaxGym, item by item beside the results of Hu et al. (2020).

Theirs are from `data/raw/pretrained_results` in github.com/cpllab/syntactic-generalization, at
commit 9614b73.
"""

from semgraft import lm
from semgraft.io.tables import print_table

WRONG = {
    "center_embed": [16, 22],
    "center_embed_mod": [2, 16, 22, 27],
    "cleft": [],
    "cleft_modifier": [1, 2, 35],
    "fgd_hierarchy": [0, 3, 6, 7, 10, 11, 14, 18, 22],
    "fgd_object": [5],
    "fgd_pp": [5, 14, 23],
    "fgd_subject": [3, 4, 5, 6, 7, 8, 9, 10, 11, 13, 18, 23],
    "mvrr": [4, 11, 13, 15, 18, 19],
    "mvrr_mod": [4, 13, 15, 17, 18, 19, 23],
    "npi_orc_any": [33],
    "npi_orc_ever": [],
    "npi_src_any": [0, 1, 2, 6, 10, 13, 14, 15, 18, 25, 28, 31, 33, 34, 36, 37],
    "npi_src_ever": [0, 20, 30],
    "npz_ambig": [5, 15],
    "npz_ambig_mod": [0, 5, 15, 21],
    "npz_obj": [],
    "npz_obj_mod": [],
    "number_orc": [1, 2, 4, 8, 14, 15, 16],
    "number_prep": [2, 4, 15, 16],
    "number_src": [2, 4, 14, 16],
    "reflexive_orc_fem": [0, 4, 5, 6, 8, 10, 14, 15, 16, 18],
    "reflexive_orc_masc": [5, 8, 15],
    "reflexive_prep_fem": [0, 1, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14, 15, 16, 18],
    "reflexive_prep_masc": [1, 5, 6, 9],
    "reflexive_src_fem": [0, 1, 4, 5, 6, 7, 8, 9, 10, 12, 13, 14, 15, 16, 17, 18],
    "reflexive_src_masc": [5, 7, 8, 10, 14, 15, 18],
    "subordination": [8],
    "subordination_orc-orc": [6, 18, 21],
    "subordination_pp-pp": [1, 15],
    "subordination_src-src": [6, 8, 9, 18],
}
"""The items that GPT-2 failed, counted from 0."""


def main():
    result = lm.judge("gpt2", "syntaxgym")
    table, shares = [["suite", "items", "published", "ours", "verdicts that differ"]], []
    for suite, wrong in WRONG.items():
        ours = [item["correct"] for item in result.items if item["suite"] == suite]
        differ = sum(correct == (at in wrong) for at, correct in enumerate(ours))
        table.append([suite, len(ours), len(ours) - len(wrong), sum(ours), differ])
        shares.append(100 - 100 * len(wrong) / len(ours))
    print_table([*table, ["mean", "", sum(shares) / len(shares), result.accuracy, ""]])


if __name__ == "__main__":
    main()
