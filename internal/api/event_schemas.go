package api

import (
	"maps"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/crowdstream/crowdstream/processors/engagement"
	"github.com/crowdstream/crowdstream/schemas"
)

// The events' Go types are laid out for speed and not as their JSON, so their schemas are
// written here. A test holds them to DecodeJSON, and writes them to schemas/json.

const schemaPrefix = "#/components/schemas/"

func newRegistry() huma.Registry {
	registry := huma.NewMapRegistry(schemaPrefix, huma.DefaultSchemaNamer)
	registry.RegisterTypeAlias(reflect.TypeFor[schemas.Probabilities](), reflect.TypeFor[map[string]float64]())
	return registry
}

// inlineSchema returns a struct's schema with no references, so that it can stand in a file.
func inlineSchema[T any]() *huma.Schema {
	registry := newRegistry()
	var inline func(*huma.Schema) *huma.Schema
	inline = func(s *huma.Schema) *huma.Schema {
		if s.Ref != "" {
			s = registry.SchemaFromRef(s.Ref)
		}
		for name, property := range s.Properties {
			s.Properties[name] = inline(property)
		}
		if values, ok := s.AdditionalProperties.(*huma.Schema); ok {
			s.AdditionalProperties = inline(values)
		}
		return s
	}
	return inline(registry.Schema(reflect.TypeFor[T](), true, ""))
}

func textOrNumber(description string, maxLength int) *huma.Schema {
	return &huma.Schema{Description: description, AnyOf: []*huma.Schema{
		{Type: huma.TypeString, Pattern: `\S`, MaxLength: &maxLength}, {Type: huma.TypeNumber},
	}}
}

func idSchema(description string) *huma.Schema { return textOrNumber(description, schemas.MaxIDBytes) }

func timeSchema(description string) *huma.Schema {
	return &huma.Schema{
		Description: "ISO 8601, in UTC if it has no zone, or a Unix time in seconds, milliseconds, microseconds or nanoseconds. " + description,
		AnyOf: []*huma.Schema{
			{Type: huma.TypeString, Pattern: `^\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?)?$`},
			{Type: huma.TypeNumber, Minimum: new(0.0), ExclusiveMaximum: new(1e20)},
		},
	}
}

func measureSchema(description string) *huma.Schema {
	return &huma.Schema{Type: huma.TypeNumber, Description: description, Minimum: new(0.0), Maximum: new(schemas.MaxMeasure)}
}

// kindNeeds matches the events of a kind that have these fields.
func kindNeeds(kind string, fields ...string) *huma.Schema {
	return &huma.Schema{Properties: map[string]*huma.Schema{"kind": {Const: kind}}, Required: fields}
}

// without narrows a schema to the events that have none of these fields.
func without(schema *huma.Schema, fields ...string) *huma.Schema {
	schema.Not = &huma.Schema{}
	for _, field := range fields {
		named := &huma.Schema{Properties: map[string]*huma.Schema{field: {Not: &huma.Schema{Enum: []any{"", nil}}}}, Required: []string{field}}
		schema.Not.AnyOf = append(schema.Not.AnyOf, named)
	}
	return schema
}

func projectDeletionSchema() *huma.Schema {
	schema := kindNeeds("delete", "kind", "project")
	schema.Properties["project"] = idSchema("The project to delete.")
	schema.Properties["time"] = &huma.Schema{Description: "It has no effect."}
	schema.AdditionalProperties = false
	return schema
}

func classSchema() *huma.Schema {
	class := textOrNumber("", schemas.MaxClassBytes)
	class.AnyOf = append(class.AnyOf, &huma.Schema{Type: huma.TypeBoolean})
	return class
}

func settingsSchema() *huma.Schema {
	settings := inlineSchema[schemas.ProjectSettings]()
	classes := settings.Properties["classes"]
	classes.Items, classes.MaxItems = classSchema(), new(schemas.MaxClasses)
	return settings
}

func labelSchema() *huma.Schema {
	class := classSchema()
	return &huma.Schema{
		Type: huma.TypeObject,
		Properties: map[string]*huma.Schema{
			"kind":    {Type: huma.TypeString, Default: "label", Enum: []any{"label", "gold", "retract", "ban", "unban", "erase", "settings", "delete"}},
			"project": idSchema(`By default, "default".`),
			"task":    idSchema(""),
			"worker":  idSchema(""),
			"label": {Description: "A class, or the list of classes that apply.", AnyOf: []*huma.Schema{
				class, {Type: huma.TypeArray, Items: class, MaxItems: new(schemas.MaxChoices)},
			}},
			"time":     timeSchema("Of a worker's answers to a task, the latest stands. A time after the event reached Kafka counts as that moment."),
			"id":       idSchema("Names the annotation, so that a repeat is ignored and a retraction can find it."),
			"group":    idSchema("Shared by related workers, such as prompts of one language model."),
			"settings": settingsSchema(),
		},
		AnyOf: []*huma.Schema{
			kindNeeds("label", "task", "worker", "label"), kindNeeds("gold", "kind", "task", "label"),
			kindNeeds("retract", "kind", "task", "worker"), kindNeeds("retract", "kind", "id"),
			kindNeeds("ban", "kind", "worker"), kindNeeds("unban", "kind", "worker"),
			without(kindNeeds("erase", "kind", "worker"), "task"), kindNeeds("settings", "kind", "settings"),
			without(kindNeeds("delete", "kind", "task"), "worker", "label", "id"), projectDeletionSchema(),
		},
	}
}

func sessionSchema() *huma.Schema {
	length := measureSchema("")
	length.Minimum, length.ExclusiveMinimum = nil, length.Minimum
	return &huma.Schema{
		Type: huma.TypeObject,
		Properties: map[string]*huma.Schema{
			"kind":            {Type: huma.TypeString, Default: "view", Enum: []any{"view", "erase"}},
			"session":         idSchema("With the user and the video, it names the view, so that a repeat is ignored."),
			"send_id":         idSchema("Stands in for a missing session, and is left out of the score. The send command sets it."),
			"user":            idSchema(""),
			"video":           idSchema(""),
			"context":         idSchema("Where the view happened, such as a device or a feed."),
			"time":            timeSchema("A view dated before its user's erasure does not count. It is not a feature of the model."),
			"video_length_s":  length,
			"played_s":        measureSchema("Seconds of the video that played."),
			"startup_delay_s": measureSchema("Seconds before the first frame."),
			"buffer_count":    measureSchema("Stalls after the first frame."),
			"buffer_s":        measureSchema("Seconds stalled."),
			"seek_count":      measureSchema(""),
		},
		AnyOf: []*huma.Schema{
			kindNeeds("view", "user", "video", "video_length_s", "played_s"), without(kindNeeds("erase", "kind", "user"), "video", "session"),
		},
	}
}

func scoreRequestSchema() *huma.Schema {
	candidate := inlineSchema[engagement.Candidate]()
	candidate.AdditionalProperties, candidate.Properties["video"] = nil, idSchema("")
	fields := maps.Clone(candidate.Properties)
	delete(fields, "video")
	fields["user"] = idSchema("")
	fields["videos"] = &huma.Schema{
		Type: huma.TypeArray, MaxItems: new(engagement.MaxCandidates),
		Items: &huma.Schema{AnyOf: []*huma.Schema{candidate, idSchema("A video's id alone.")}},
	}
	return &huma.Schema{
		Type: huma.TypeObject, Properties: fields, Required: []string{"user", "videos"},
		Description: "A field given beside user applies to each candidate that leaves it out.",
	}
}
