# contextweaver's 80 sample tools, with its authors' 200 queries.
_target_: runner.corpora.catalogs.public.ContextweaverCatalog
size: null   # Ask on a catalog of exactly this many tools, up to 10,000. null leaves the catalog as it is.
# Catalogs, by name or path, that fill up one that is too small. Synthetic tools come next.
distractors: [livemcpbench]
