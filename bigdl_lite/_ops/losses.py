"""The criteria's ops. A loss sums its terms into `total`; its gradient has the same inputs and scalars."""

from bigdl_lite._ops.entry import final_op

squared_error = final_op("squared_error", "total; x target")
squared_error_backward = final_op("squared_error_backward", "grad_x; x target; factor")
absolute_error = final_op("absolute_error", "total; x target")
absolute_error_backward = final_op("absolute_error_backward", "grad_x; x target; factor")
smooth_l1 = final_op("smooth_l1", "total; x target inside_weight outside_weight; sigma_squared")
smooth_l1_backward = final_op(
    "smooth_l1_backward", "grad_x; x target inside_weight outside_weight; sigma_squared factor"
)
l1_cost = final_op("l1_cost", "total; x")
l1_cost_backward = final_op("l1_cost_backward", "grad_x; x; factor")
percentage_error = final_op("percentage_error", "total; x target")
percentage_error_backward = final_op("percentage_error_backward", "grad_x; x target; factor")
squared_log_error = final_op("squared_log_error", "total; x target")
squared_log_error_backward = final_op("squared_log_error_backward", "grad_x; x target; factor")
poisson_nll = final_op("poisson_nll", "total; x target")
poisson_nll_backward = final_op("poisson_nll_backward", "grad_x; x target; factor")

bce = final_op("bce", "total; x target weight")
bce_backward = final_op("bce_backward", "grad_x; x target weight; factor")
bce_of_scores = final_op("bce_of_scores", "total; x target weight")
bce_of_scores_backward = final_op("bce_of_scores_backward", "grad_x; x target weight; factor")
kl_of_logs = final_op("kl_of_logs", "total; x target")
kl_of_logs_backward = final_op("kl_of_logs_backward", "grad_x; x target; factor")
clipped_kl = final_op("clipped_kl", "total; x target")
clipped_kl_backward = final_op("clipped_kl_backward", "grad_x; x target; factor")
policy_loss = final_op("policy_loss", "total; x target")
policy_loss_backward = final_op("policy_loss_backward", "grad_x; x target; factor")
categorical_nll = final_op("categorical_nll", "total; x target")
categorical_nll_backward = final_op("categorical_nll_backward", "grad_x; x target; factor")

margin_loss = final_op("margin_loss", "total; x labels; margin squared")
margin_loss_backward = final_op("margin_loss_backward", "grad_x; x labels; margin squared factor")
soft_margin_loss = final_op("soft_margin_loss", "total; x labels")
soft_margin_loss_backward = final_op("soft_margin_loss_backward", "grad_x; x labels; factor")
embedding_hinge = final_op("embedding_hinge", "total; distance labels; margin")
embedding_hinge_backward = final_op(
    "embedding_hinge_backward", "grad_distance; distance labels; margin factor"
)
multi_margin = final_op("multi_margin", "total; x labels class_weights; margin squared")
multi_margin_backward = final_op(
    "multi_margin_backward", "grad_x; x labels class_weights; margin squared factor"
)
multi_label_margin = final_op("multi_label_margin", "total; x labels")
multi_label_margin_backward = final_op("multi_label_margin_backward", "grad_x; x labels; factor")
ranking_loss = final_op("ranking_loss", "total; first second labels; margin")
ranking_loss_backward = final_op(
    "ranking_loss_backward", "grad_first grad_second; first second labels; margin factor"
)
count_non_signs = final_op("count_non_signs", "total; labels")

class_nll = final_op("class_nll", "total; x labels class_weights; averages is_log")
class_nll_backward = final_op("class_nll_backward", "grad_x; x labels class_weights; averages is_log")
spatial_nll = final_op("spatial_nll", "total; x labels class_weights; padding divisor")
spatial_nll_backward = final_op("spatial_nll_backward", "grad_x; x labels class_weights; padding divisor")

kld = final_op("kld", "total; mean log_variance")
kld_backward = final_op("kld_backward", "grad_mean grad_log_variance; mean log_variance; factor")
gaussian_nll = final_op("gaussian_nll", "total; mean log_variance target")
gaussian_nll_backward = final_op(
    "gaussian_nll_backward", "grad_mean grad_log_variance; mean log_variance target"
)

# A cosine from x.y, x.x and y.y. Its gradient gives a and b such that grad_x = a * y + b * x.
cosine_of_sums = final_op("cosine_of_sums", "cosine; xy xx yy; added least")
cosine_of_sums_backward = final_op("cosine_of_sums_backward", "a b; xy xx yy grad_cosine; added least")
