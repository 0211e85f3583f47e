"""The types that travel between the stages, and the array work that all of them need.

Data flows one way: file, Image and Prompts, features, scores, labels, file.

    Image       upright pixels and their file's tags; a volume has a third axis in front
    Step        one prompt in order, for one object
    Prompts     a picture without order: scribbles, a box and a rough mask, as class indices
    ClassMap    each index's id, name and colour; ids do not set the order, so they sway no result
    Settings    the method, its values and the seed
    Prediction  each pixel's class index, and probabilities that are made on request

The code has one word for each thing:

    stroke, scribbles      one gesture; the pixels that strokes cover
    annotation             a file of scribbles, in any form
    id, index              a class as the user numbers it; as the segmenter does, from 0
    scores, probabilities  a learner's output; the same once normalised
    initial strokes        those that make a mask, which corrections then change around themselves
    outline                as a prompt, a box or a rough mask
    point, click           a prompt of one pixel, for a class; the same for an object
    object, instance       a connected part of a class; one that a file or a model has numbered
    the surrounding class  the class that refinement infers to lie around the others
    cue                    one input of the graph cut's unary terms, or of a network
"""
