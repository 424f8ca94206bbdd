/* What a caller can ask about a model before running it. */
#include "model/model.h"

int bdl_model_input_count(const bdl_model *model) { return model ? model->inputs : 0; }
int bdl_model_output_count(const bdl_model *model) { return model ? model->outputs : 0; }
int bdl_model_has_fixed_shape(const bdl_model *model) { return model && model->plan->rows == 0; }
int bdl_model_needs_generator(const bdl_model *model) { return model && model->draws; }

const char *bdl_model_input_name(const bdl_model *model, int index) {
    return index >= 0 && index < bdl_model_input_count(model) ? model->name[index] : NULL;
}

const char *bdl_model_output_name(const bdl_model *model, int index) {
    return index >= 0 && index < bdl_model_output_count(model) ? model->name[model->inputs + index] : NULL;
}

static bdl_view signature_view(const bdl_model *model, int index, int64_t rows, void *data) {
    bdl_view view = model->plan->signature[index].view;
    if (!bdl_model_has_fixed_shape(model)) view.shape[0] = rows;
    return bdl_contiguous(data, (bdl_dtype)view.dtype, view.ndim, view.shape);
}

bdl_view bdl_model_input(const bdl_model *model, int index, int64_t rows, void *data) {
    if (index < 0 || index >= bdl_model_input_count(model)) return (bdl_view){.ndim = BDL_NO_SUCH_INPUT};
    return signature_view(model, index, rows, data);
}

bdl_view bdl_model_output(const bdl_model *model, int index, int64_t rows, void *data) {
    if (index < 0 || index >= bdl_model_output_count(model)) return (bdl_view){.ndim = BDL_NO_SUCH_OUTPUT};
    return signature_view(model, model->inputs + index, rows, data);
}

size_t bdl_byte_count(const bdl_view *view) {
    if (!view) return 0;
    bdl_view packed = bdl_contiguous(BDL_NOWHERE, (bdl_dtype)view->dtype, view->ndim, view->shape);
    return bdl_view_fault(&packed) ? 0 : (size_t)(bdl_count(&packed) * bdl_item_size(packed.dtype));
}
