; Functions

(function_definition
  name: (_) @name
  body: (_) @body
  (#set! kind function)
  (#set! lists "parameters binding async")) @declaration

(decorated_definition definition: (_) @declaration) @whole

(function_definition "async" @names.async) @declaration

(function_definition
  name: (_) @_name
  return_type: (_) @type.returns
  (#not-eq? @_name "__init__")) @declaration

(function_definition
  parameters: (parameters (_) @names.parameters (#not-match? @names.parameters "^#"))) @declaration

(function_definition
  parameters: (parameters
    [(typed_parameter type: (_) @type.type) (typed_default_parameter type: (_) @type.type)] @label)) @declaration

(function_definition
  parameters: (parameters [(default_parameter) (typed_default_parameter)] @label)
  (#set! has "a default")) @declaration

(function_definition
  parameters: (parameters
    [(default_parameter value: (_) @value.default) (typed_default_parameter value: (_) @value.default)] @label)
  (#not-eq? @value.default "...")) @declaration

(decorated_definition
  (decorator (identifier) @names.binding (#any-of? @names.binding "staticmethod" "classmethod"))
  definition: (_) @declaration)

(decorated_definition
  (decorator (_) @_decorator (#match? @_decorator "property$"))
  definition: (_) @declaration
  (#set! getter))

(decorated_definition
  (decorator (_) @_decorator (#match? @_decorator "\\.(setter|deleter)$"))
  definition: (_) @declaration
  (#set! ignored))

(decorated_definition
  (decorator (_) @_decorator (#match? @_decorator "\\boverload$"))
  definition: (_) @declaration
  (#set! variant)
  (#set! abstract))

(decorated_definition
  (decorator (_) @_decorator
    (#match? @_decorator "^[\\w.]*\\b(abstractmethod|singledispatch(method)?|group|callback)(\\(|$)"))
  definition: (function_definition) @declaration
  (#set! abstract))

; Python calls these, and doing nothing is a whole answer to them.
(function_definition name: (_) @_name (#any-of? @_name "__init__" "__exit__" "__aexit__") (#set! trivial)) @declaration

(function_definition name: (_) @_name (#any-of? @_name "__init__" "__post_init__") (#set! constructor)) @declaration

; Classes

(class_definition name: (_) @name body: (_) @body (#set! kind class)) @declaration

(class_definition superclasses: (argument_list (_) @type.base (#not-match? @type.base "^#"))) @declaration

(class_definition superclasses: (_) @_bases (#match? @_bases "\\bProtocol\\b") (#set! abstract)) @declaration

(decorated_definition
  (decorator [(identifier) @type.decorator (attribute) @type.decorator (call function: (_) @type.decorator)])
  definition: (class_definition) @declaration)

(decorated_definition
  (decorator (call arguments: (argument_list (keyword_argument) @value.option)))
  definition: (class_definition) @declaration)

; Where fields are constructor arguments, their order counts, and one more is harmless only with a default.
([(decorated_definition
    (decorator) @_marker
    definition: (class_definition body: (block (expression_statement (assignment left: (_) @field type: (_))))) @declaration)
  (class_definition
    superclasses: (_) @_marker
    body: (block (expression_statement (assignment left: (_) @field type: (_))))) @declaration]
  (#match? @_marker "\\b(dataclass|NamedTuple)\\b")
  (#set! lists required_fields))

([(decorated_definition
    (decorator) @_marker
    definition: (class_definition
      body: (block (expression_statement (assignment left: (_) @names.required_fields !right)))) @declaration)
  (class_definition
    superclasses: (_) @_marker
    body: (block (expression_statement (assignment left: (_) @names.required_fields !right)))) @declaration]
  (#match? @_marker "\\b(dataclass|NamedTuple)\\b"))

; Values

(assignment left: (identifier) @name (#set! kind value)) @declaration

(type_alias_statement
  left: (type [(identifier) @name (generic_type (identifier) @name)])
  (#set! kind value)
  (#set! type)) @declaration

(assignment left: (identifier) @_name (#match? @_name "^[A-Z]") (#set! type)) @declaration

(assignment left: (identifier) type: (_) @type.type) @declaration

(assignment left: (identifier) right: [(string) (integer) (float) (true) (false)] @value.value) @declaration

(assignment right: (ellipsis) (#set! stub)) @declaration

(module (expression_statement (assignment !right) @declaration) (#set! stub))

(assignment
  left: [
    (attribute object: (_) @_self attribute: (_) @name) @declaration
    (pattern_list (attribute object: (_) @_self attribute: (_) @name) @declaration)
    (tuple_pattern (attribute object: (_) @_self attribute: (_) @name) @declaration)]
  (#eq? @_self "self")
  (#set! kind value)
  (#set! attribute)) @whole

(assignment left: (attribute) @declaration type: (_) @type.type)

[(for_statement) (while_statement) (with_statement)] @local

(if_statement condition: (_) @_condition (#match? @_condition "__name__")) @local

; Imports

[(import_statement) (import_from_statement)] @import

[(try_statement) (if_statement) (with_statement)] @optional

(wildcard_import) @open

(module (function_definition name: (_) @open (#eq? @open "__getattr__")))

(call function: (identifier) @open (#any-of? @open "globals" "exec"))

(attribute attribute: (_) @open (#eq? @open "modules"))
