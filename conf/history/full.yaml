# History is left whole. A retrieval task has none.
