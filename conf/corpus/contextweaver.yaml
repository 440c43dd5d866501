# contextweaver's 80 sample tools, with its authors' 200 queries.
_target_: runner.corpora.catalogs.public.ContextweaverCatalog
size: null   # exactly this many tools, the gold among them; null is the catalog as it is
distractors: [livemcpbench]   # catalogs, by name or path, to fill up from before synthetic tools
