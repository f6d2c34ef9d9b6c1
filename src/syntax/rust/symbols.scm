; Functions

([(function_item name: (_) @name body: (_) @body) (function_signature_item name: (_) @name)] @declaration
  (#set! kind function)
  (#set! lists "parameters parameter_types returns async"))

(_ parameters: (parameters (parameter pattern: (_) @names.parameters type: (_) @types.parameter_types))) @declaration

(_ parameters: (parameters (self_parameter (self) @names.parameters))) @declaration

(_ parameters: (parameters (self_parameter "&") @types.parameter_types)) @declaration

(_ return_type: (_) @types.returns) @declaration

(_ (function_modifiers "async" @names.async)) @declaration

(_ (function_modifiers "const") (#set! has const)) @declaration

[(function_item type_parameters: (_) @type.generics)
 (function_signature_item type_parameters: (_) @type.generics)
 (struct_item type_parameters: (_) @type.generics)
 (enum_item type_parameters: (_) @type.generics)] @declaration

; Types

([(struct_item name: (_) @name) (union_item name: (_) @name)] @declaration (#set! kind struct))

(struct_item body: (field_declaration_list) @body) @declaration

(struct_item body: (ordered_field_declaration_list) @type.fields (#match? @type.fields "\\bpub\\b")) @declaration

(field_declaration name: (_) @name type: (_) @type.type (#set! kind value)) @declaration

(enum_item name: (_) @name body: (_) @body (#set! kind enum) (#set! lists variants)) @declaration

; One more variant, and a dependant's `match` no longer compiles.
(enum_item body: (enum_variant_list (enum_variant name: (_) @names.variants))) @declaration

(enum_variant name: (_) @name (#set! kind value) (#set! public) (#set! lists fields)) @declaration

(enum_variant body: (ordered_field_declaration_list type: (_) @types.fields)) @declaration

(enum_variant body: (field_declaration_list (field_declaration name: (_) @names.fields type: (_) @types.fields))) @declaration

(type_item name: (_) @name type: (_) @type.type (#set! kind value) (#set! type)) @declaration

(trait_item name: (_) @name body: (_) @body (#set! kind trait) (#set! abstract)) @declaration

(trait_item bounds: (trait_bounds (_) @type.base)) @declaration

(trait_item body: (declaration_list [(function_item) (function_signature_item) (const_item)] @declaration) (#set! public))

(attribute_item
  (attribute
    (identifier) @_name
    arguments: (token_tree (identifier) @type.implements)
    (#eq? @_name "derive")
    (#match? @type.implements "^[A-Z]"))) @next.declaration

(impl_item
  type: [
    (type_identifier) @name
    (scoped_type_identifier name: (_) @name)
    (generic_type type: (_) @name)
    (reference_type type: [(type_identifier) @name (generic_type type: (_) @name)])]
  (#set! kind scope)) @declaration

(impl_item type: [(primitive_type) (tuple_type) (array_type) (dynamic_type) (pointer_type) (function_type)]) @local

(impl_item trait: (_) @type.implements) @declaration

; Several traits may have a method of one name.
(impl_item trait: (_) body: (declaration_list (_) @declaration) (#set! variant) (#set! trivial))

; Values

([(const_item name: (_) @name type: (_) @type.type) (static_item name: (_) @name type: (_) @type.type)] @declaration
  (#set! kind value))

(const_item value: [(string_literal) (integer_literal) (float_literal) (boolean_literal)] @value.value) @declaration

(macro_definition name: (_) @name "{" @body (#set! kind value)) @declaration

(mod_item name: (_) @name body: (_) @body (#set! kind module)) @declaration

(_ (visibility_modifier) (#set! public)) @declaration

[(block) (foreign_mod_item)] @local

((attribute_item) @next.local @_attribute (#match? @_attribute "^#\\[(cfg\\(test\\)|([\\w:]+::)?test\\b)"))

; Imports

(use_declaration) @import

([(scoped_identifier path: (_) @_path) (scoped_type_identifier path: (_) @_path)] @import
  (#match? @_path "^crate::[a-z_0-9:]+$"))

((attribute_item) @next.optional @_attribute (#match? @_attribute "^#\\[cfg\\(") (#not-eq? @_attribute "#[cfg(test)]"))

(source_file (use_declaration) @open (#match? @open "\\*"))

(source_file [(macro_invocation) (expression_statement)] @open)
