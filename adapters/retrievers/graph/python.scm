(function_definition name: (identifier) @name) @function
(class_definition name: (identifier) @name) @class
(class_definition superclasses: (argument_list [(identifier) (attribute)] @base))
(class_definition superclasses: (argument_list (subscript value: [(identifier) (attribute)] @base)))
(call function: [(identifier) (attribute)] @call)
(decorator [(identifier) (attribute)] @call)
[(import_statement) (import_from_statement)] @import
