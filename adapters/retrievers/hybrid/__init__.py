"""A retriever that fuses several lexical rankings of the same documents."""
