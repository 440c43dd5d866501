# ChromaDB over fixed-size chunks. Needs chromadb and the neural extra.
_target_: runner.adapters.bridge.chroma.Chroma
model: sentence-transformers/all-MiniLM-L6-v2   # A sentence-transformers model, by its Hugging Face name or its folder.
characters: 800   # The size of a chunk.
cache_vectors: true   # false embeds everything again, which gives the true time to build the index.
