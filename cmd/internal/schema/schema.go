// Package schema writes JSON Schemas from the Go types that are read and printed, so that the two cannot differ.
package schema

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
)

// Draft is the version of JSON Schema in use.
const Draft = "https://json-schema.org/draft/2020-12/schema"

// Schema holds the keywords that are needed here.
type Schema struct {
	Draft       string             `json:"$schema,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Type        []string           `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	// Additional is a *Schema for a map's values, or false.
	Additional any                `json:"additionalProperties,omitempty"`
	Items      *Schema            `json:"items,omitempty"`
	MinItems   int                `json:"minItems,omitempty"`
	MaxItems   int                `json:"maxItems,omitempty"`
	AnyOf      []*Schema          `json:"anyOf,omitempty"`
	AllOf      []*Schema          `json:"allOf,omitempty"`
	If         *Schema            `json:"if,omitempty"`
	Then       *Schema            `json:"then,omitempty"`
	Defs       map[string]*Schema `json:"$defs,omitempty"`
}

// Builder describes types as encoding/json writes them.
type Builder struct {
	// Known are the types that say more than their kind does.
	Known map[reflect.Type]Schema
	// Defs gathers the structs that fields refer to.
	Defs map[string]*Schema
}

// Object describes a struct in place. Embedded structs are folded in, less those of the types to skip.
func (b Builder) Object(t reflect.Type, skip ...reflect.Type) *Schema {
	s := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch inner := field.Type; {
		case field.Anonymous && name == "":
			if inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			if slices.Contains(skip, inner) {
				continue
			}
			for name, property := range b.Object(inner, skip...).Properties {
				if s.Properties[name] == nil {
					s.Properties[name] = property
				}
			}
		case field.IsExported() && name != "-":
			if name == "" {
				name = field.Name
			}
			property := b.of(inner)
			if kind := inner.Kind(); (kind == reflect.Slice || kind == reflect.Map || kind == reflect.Pointer) && !strings.Contains(field.Tag.Get("json"), ",omit") {
				property = &Schema{AnyOf: []*Schema{property, {Type: []string{"null"}}}}
			}
			s.Properties[name] = property
		}
	}
	return s
}

func (b Builder) of(t reflect.Type) *Schema {
	if known, is := b.Known[t]; is {
		return &known
	}
	typed := func(name string) *Schema { return &Schema{Type: []string{name}} }
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return &Schema{Type: []string{"string"}, Format: "date-time"}
	case t.Kind() == reflect.Pointer:
		return b.of(t.Elem())
	case t.Kind() == reflect.String:
		return typed("string")
	case t.Kind() == reflect.Bool:
		return typed("boolean")
	case zero.CanInt(), zero.CanUint():
		return typed("integer")
	case zero.CanFloat():
		return typed("number")
	case t.Kind() == reflect.Slice:
		return &Schema{Type: []string{"array"}, Items: b.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return &Schema{Type: []string{"object"}, Additional: b.of(t.Elem())}
	case t.Kind() != reflect.Struct:
		return &Schema{}
	case t.Name() == "":
		return b.Object(t)
	}
	name := path.Base(t.PkgPath()) + "." + t.Name()
	if b.Defs[name] == nil {
		b.Defs[name] = &Schema{} // in case it refers to itself
		b.Defs[name] = b.Object(t)
	}
	return &Schema{Ref: "#/$defs/" + name}
}
