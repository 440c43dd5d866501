; These patterns are also used for C++. parsing.py extracts the name from each @declarator.
(function_definition declarator: (_) @declarator) @function
(struct_specifier name: (_) @name body: (_)) @class
(union_specifier name: (_) @name body: (_)) @class
(enum_specifier name: (_) @name body: (_)) @class
(type_definition declarator: (_) @declarator) @class
(preproc_function_def name: (identifier) @name) @function
(call_expression function: [(identifier) (field_expression)] @call)
(preproc_include path: (string_literal)) @import

(parameter_declaration type: (_) @type declarator: (_) @declarator)
(declaration type: (_) @type declarator: (_) @declarator)
(field_declaration type: (_) @type declarator: (_) @declarator)
(function_definition type: (_) @returned_type declarator: (_) @name)
