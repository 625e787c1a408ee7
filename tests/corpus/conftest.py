import pytest

from semgraft import datasets

TREES = """
# sent_id = a
# text = Owls hunt mice.
1 Owls owl NOUN NNS Number=Plur 2 nsubj _ _
2 hunt hunt VERB VBP Tense=Pres|VerbForm=Fin 0 root _ _
3 mice mouse NOUN NNS Number=Plur 2 obj _ SpaceAfter=No
4 . . PUNCT . _ 2 punct _ _

# sent_id = b
# genre = fable
# text = Mice were eaten
1 Mice mouse NOUN NNS Number=Plur 3 nsubj:pass _ _
2 were be AUX VBD Tense=Past|VerbForm=Fin 3 aux:pass _ _
3 eaten eat VERB VBN Number[psor]=Sing|VerbForm=Part 0 root _ _
"""
DMRS = """
dmrs 1 { [<0:34> "The dog was chased by Kim and Lee." top=3 index=3]
  1 [_the_q<0:3>]; 2 [_dog_n_1<4:7> x NUM=sg]; 3 [_chase_v_1<12:18> e TENSE=past];
  4 [udef_q<22:34>]; 5 [proper_q<22:25>]; 6 [named<22:25>("Kim") x]; 7 [_and_c<26:29> x NUM=pl];
  8 [proper_q<30:34>]; 9 [named<30:33>("Lee") x];
  1:RSTR/H -> 2; 3:ARG1/NEQ -> 7; 3:ARG2/NEQ -> 2; 4:RSTR/H -> 7; 5:RSTR/H -> 6;
  7:ARG1/NEQ -> 6; 7:ARG2/NEQ -> 9; 8:RSTR/H -> 9; }
dmrs 2 { [<0:37> "Old owls can't be hunting in the barn" top=4 index=5]
  1 [udef_q<0:8>]; 2 [_old_a_1<0:3> e TENSE=untensed]; 3 [_owl_n_1<4:8> x NUM=pl];
  4 [neg<9:14> e]; 5 [_can_v_modal<9:14> e TENSE=pres];
  6 [_hunt_v_1<18:25> e TENSE=untensed PROG=+]; 7 [_in_p_state<26:28> e TENSE=untensed];
  8 [_the_q<29:32>]; 9 [_barn_n_1<33:37> x NUM=sg];
  1:RSTR/H -> 3; 2:ARG1/EQ -> 3; 4:ARG1/H -> 5; 5:ARG1/H -> 6; 6:ARG1/NEQ -> 3;
  7:ARG1/EQ -> 6; 7:ARG2/NEQ -> 9; 8:RSTR/H -> 9; }
"""


@pytest.fixture(scope="session")
def trees():
    lines = (line if "# " in line else line.replace(" ", "\t") for line in TREES.splitlines())
    return datasets.loads("\n".join(lines), "conllu")


@pytest.fixture(scope="session")
def dmrs():
    return datasets.loads(DMRS, "dmrs")
