#include "report/json_labels.h"

#include "profile/model/model.h"
#include "profile/query/labels.h"

static json_t *label_object(const struct label_row *row, unsigned measured)
{
    const struct cost *cost = &row->cost;
    json_t *object =
        json_pack("{so so so*}", "kind", json_from_bytes(span_of(row->label.kind)), "name",
                  json_from_bytes(span_of(row->label.name)), "parent",
                  row->parent ? json_from_bytes(span_of(row->parent->label.name)) : NULL);
    json_set_costs(object, cost, NULL, measured);
    if (label_calls(cost) > 0) {
        json_object_set_new(object, "calls", json_integer(number_from_double(label_calls(cost))));
        json_object_set_new(object, "calls_estimated",
                            json_boolean(label_calls_are_estimated(cost)));
    }
    return object;
}

bool json_labels_write(FILE *out, const struct profile *profile, const struct query *query)
{
    struct label_table table = {0};
    bool written = true;
    labels_query(&table, profile, query, LABEL_TIME);
    fputs("[", out);
    for (size_t i = 0; i < table.count; i++) {
        fputs(i ? ",\n" : "\n", out);
        written &= json_put(out, label_object(table.rows[i], table.basis.measured));
    }
    fputs(table.count ? "\n]" : "]", out);
    labels_table_free(&table);
    return written;
}

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool check_label(const json_t *label, size_t index, struct error *error)
{
    if (!text_of(label, "kind") || !text_of(label, "name"))
        return error_set(error, "damaged profile: label %zu has no \"kind\" or \"name\"",
                         index + 1);
    const struct json_field *field;
    for (size_t i = 0; (field = json_field_at(i)); i++)
        if (!json_check_amount(label, field->name, "label", index, error))
            return false;
    return json_check_amount(label, "wait_s", "label", index, error) &&
           json_check_amount(label, "calls", "label", index, error);
}

bool json_labels_check(const json_t *labels, struct error *error)
{
    if (labels && !json_is_array(labels))
        return error_set(error, "damaged profile: \"labels\" is not a list");
    for (size_t i = 0; i < json_array_size(labels); i++)
        if (!check_label(json_array_get(labels, i), i, error))
            return false;
    return true;
}

static uint32_t label_named(struct profile *profile, const char *kind, const char *name)
{
    uint32_t frame = labels_frame(profile, kind, name);
    return profile->code.frames.items[frame].label;
}

static void add_label(struct profile *profile, const json_t *object)
{
    const char *kind = text_of(object, "kind"), *parent_name = text_of(object, "parent");
    uint32_t parent = parent_name ? label_named(profile, kind, parent_name) : 0;
    uint32_t id = label_named(profile, kind, text_of(object, "name"));
    struct cost cost = json_get_costs(object);
    double calls = json_number_value(json_object_get(object, "calls"));
    if (json_is_true(json_object_get(object, "calls_estimated")))
        cost.values[METRIC_CALLS_SEEN] = cost.values[METRIC_CALLS_SEEN_AGAIN] =
            number_from_double(calls);
    else
        cost.values[METRIC_CALLS] = number_from_double(calls);
    struct known_label *label = &profile->labels.all.items[id];
    if (!label->stated)
        label->stated = alloc_zeroed(1, sizeof *label->stated);
    cost_add(label->stated, &cost);
    label->stated_parent = parent;
}

void json_labels_read(struct profile *profile, const json_t *labels)
{
    for (size_t i = 0; i < json_array_size(labels); i++)
        add_label(profile, json_array_get(labels, i));
}
