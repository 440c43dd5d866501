(function_item name: (identifier) @name) @function
(function_signature_item name: (identifier) @name) @function
(impl_item type: (_) @owner body: (declaration_list (function_item name: (identifier) @name) @function))
(macro_definition name: (identifier) @name) @function
(struct_item name: (type_identifier) @name) @class
(enum_item name: (type_identifier) @name) @class
(union_item name: (type_identifier) @name) @class
(trait_item name: (type_identifier) @name) @class
(type_item name: (type_identifier) @name) @class
(impl_item trait: (_) @base type: (_) @owner)
(call_expression function: [(identifier) (field_expression) (scoped_identifier)] @call)
(generic_function function: (_) @call)
(macro_invocation macro: (identifier) @call)
[(use_declaration) (mod_item)] @import

(parameter pattern: (identifier) @variable type: (_) @type)
(field_declaration name: (field_identifier) @variable type: (_) @type)
(let_declaration pattern: (identifier) @variable type: (_) @type)
(let_declaration pattern: (identifier) @variable value: (_) @value)
(function_item return_type: (_) @returned_type)
(function_signature_item return_type: (_) @returned_type)
