"""A tiny treebank, with multiword tokens and paragraphs."""

_SENTENCES = """\
1 Dogs dog NOUN NNS Number=Plur 4 nsubj _ _
2-3 don't _ _ _ _ _ _ _ _
2 do do AUX VBP VerbForm=Fin 4 aux _ _
3 n't not PART RB _ 4 advmod _ _
4 sing sing VERB VB VerbForm=Inf 0 root _ SpaceAfter=No
5 . . PUNCT . _ 4 punct _ _

1 Anna Anna PROPN NNP Number=Sing 2 nsubj _ _
2 walked walk VERB VBD Tense=Past 0 root _ _
3-4 au _ _ _ _ _ _ _ _
3 à à ADP IN _ 5 case _ _
4 le le DET DT _ 5 det _ _
5 café café NOUN NN Number=Sing 2 obl _ SpaceAfter=No
6 . . PUNCT . _ 2 punct _ _

# newpar
1 Cats cat NOUN NNS Number=Plur 2 nsubj _ _
2 watched watch VERB VBD Tense=Past 0 root _ _
3 Dr. Dr. PROPN NNP Number=Sing 2 obj _ _
4 Lee Lee PROPN NNP Number=Sing 3 flat _ SpaceAfter=No
5 ! ! PUNCT . _ 2 punct _ _

"""
DOCUMENT = "# newdoc\n" + _SENTENCES.replace(" ", "\t").replace("#\t", "# ")
TEXT = "Dogs don't sing. Anna walked au café.\n\nCats watched Dr. Lee! "
