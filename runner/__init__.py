"""ctxbench: does this way of giving an agent context cost less, without losing what it needs?"""
