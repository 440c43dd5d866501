# Every word here is charged to each request of an arm that is offered the tool.
list:
  description: List a folder.
  takes: {path: {type: string}}
  needs: []
grep:
  description: >-
    Find lines by regular expression. path is a file, folder or glob; after adds that many following lines;
    files gives only each file's count; limit is the most matches or files (50).
  takes:
    pattern: {type: string}
    path: {type: string}
    after: {type: integer}
    files: {type: boolean}
    limit: {type: integer}
  needs: [pattern]
read:
  description: Read a file, or its lines from first to last.
  takes: {path: {type: string}, first: {type: integer}, last: {type: integer}}
  needs: [path]
search:
  description: Search an index of the code by name or in words. Returns the best passages.
  takes: {query: {type: string}}
  needs: [query]
related:
  description: The callers, callees or impact (callers to depth 2) of a function, by its file and qualified name.
  takes: {path: {type: string}, name: {type: string}, relation: {type: string, enum: [callers, callees, impact]}}
  needs: [path, name, relation]
edit:
  description: Replace old, which must occur exactly once in the file, with new. An empty old creates the file.
  takes: {path: {type: string}, old: {type: string}, new: {type: string}}
  needs: [path, old, new]
test:
  description: Run the checking tests.
  takes: {}
  needs: []
read_back:
  description: Read a stored tool result by its handle.
  takes: {handle: {type: string}}
  needs: [handle]
