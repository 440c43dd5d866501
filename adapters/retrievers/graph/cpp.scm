(class_specifier name: (_) @name body: (_)) @class
(alias_declaration name: (type_identifier) @name) @class
(base_class_clause [(type_identifier) (qualified_identifier) (template_type)] @base)
(call_expression function: (qualified_identifier) @call)
(call_expression function: (template_function name: (_) @call))
(new_expression type: [(type_identifier) (qualified_identifier)] @call)
(init_declarator declarator: (_) @declarator value: [(call_expression) (new_expression)] @value)
