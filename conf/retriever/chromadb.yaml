# ChromaDB over fixed-size chunks. Needs chromadb and the neural extra.
_target_: runner.adapters.bridge.chroma.Chroma
model: sentence-transformers/all-MiniLM-L6-v2
characters: 800
cache_vectors: true
