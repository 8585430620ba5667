"""The attributes that no rule reads, because they change nothing that a rule states.

Most change only elements that are not followed. The rest repeat what the operands' shapes already say, such as
DeformConv's strides, or choose how a kernel computes. A rule that starts to follow elements must read the attributes
that shape them, and take them off this list.
"""

from __future__ import annotations

# For each domain: operators, and their inert attributes.
_INERT = {
    "": {
        "Affine Gemm HardSigmoid ParametricSoftplus ScaledTanh": "alpha beta",
        "AffineGrid": "align_corners",
        "Attention": (
            "is_causal left_window_size qk_matmul_output_mode right_window_size scale softcap softmax_precision"
        ),
        "AveragePool": "count_include_pad",
        "BatchNormalization": "epsilon is_test momentum training_mode",
        "Bernoulli Multinomial RandomUniform RandomUniformLike": "seed",
        "BlackmanWindow HannWindow": "periodic",
        "Cast CastLike": "round_mode saturate",
        "CausalConvWithState": "activation",
        "Celu Elu LeakyRelu Swish ThresholdedRelu": "alpha",
        "DeformConv": "dilations group kernel_shape offset_group pads strides",
        "DepthToSpace SpaceToDepth TensorScatter Upsample": "mode",
        "DequantizeLinear": "axis block_size",
        "DequantizePacked": "format",
        "Dropout": "is_test ratio seed",
        "GRU": "linear_before_reset",
        "GRU LSTM RNN": "activation_alpha activation_beta activations clip output_sequence",
        "Gelu": "approximate",
        "GlobalLpPool LpPool": "p",
        "GridSample": "align_corners mode padding_mode",
        "GroupNormalization": "epsilon num_groups stash_type",
        "HammingWindow": "alpha beta periodic",
        "Hardmax LogCumSumExp LogSoftmax Softmax": "axis",
        "ImageScaler": "bias scale",
        "InstanceNormalization LayerNormalization SimplifiedLayerNormalization": "epsilon",
        "IsInf": "detect_negative detect_positive",
        "LRN": "alpha beta bias size",
        "LSTM": "input_forget",
        "LinearAttention": "chunk_size scale update_rule",
        "LpNormalization": "axis p",
        "MaxPool": "storage_order",
        "MaxRoiPool": "spatial_scale",
        "MeanVarianceNormalization": "across_channels axes epsilon normalize_variance",
        "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss": "ignore_index",
        "NonMaxSuppression": "center_point_box",
        "Pad": "value",
        "QuantizeLinear": "axis block_size precision saturate",
        "RMSNormalization": "axis epsilon stash_type",
        "RandomNormal RandomNormalLike": "mean scale seed",
        "RegexFullMatch": "pattern",
        "Resize": "antialias cubic_coeff_a exclude_outside extrapolation_value mode nearest_mode",
        "ReverseSequence": "batch_axis",
        "RoiAlign": "coordinate_transformation_mode mode sampling_ratio spatial_scale",
        "RotaryEmbedding": "interleaved num_heads rotary_embedding_dim",
        "Scale": "scale",
        "Scan": "directions scan_input_directions scan_output_directions",
        "Selu": "alpha gamma",
        "Shrink": "bias lambd",
        "StringNormalizer": "case_change_action is_case_sensitive locale",
        "StringSplit": "delimiter",
        "TfIdfVectorizer": (
            "max_gram_length max_skip_count min_gram_length mode ngram_counts pool_int64s pool_strings weights"
        ),
        "Unique": "sorted",
    },
    "ai.onnx.ml": {
        "Binarizer": "threshold",
        "CategoryMapper": "cats_int64s cats_strings default_int64 default_string",
        "Imputer": "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
        "LabelEncoder": (
            "classes_strings default_float default_int64 default_string keys_floats keys_int64s keys_strings "
            "keys_tensor values_strings"
        ),
        "LinearClassifier": "multi_class",
        "LinearClassifier LinearRegressor SVMClassifier SVMRegressor": "coefficients post_transform",
        "LinearRegressor": "intercepts",
        "Normalizer": "norm",
        "OneHotEncoder": "zeros",
        "SVMClassifier": "prob_b",
        "SVMClassifier SVMRegressor": "kernel_params kernel_type rho support_vectors",
        "SVMRegressor": "n_supports one_class",
        "Scaler": "offset",
        "TreeEnsemble": (
            "aggregate_function leaf_targetids leaf_weights membership_values nodes_falseleafs nodes_splits "
            "nodes_trueleafs tree_roots"
        ),
        "TreeEnsemble TreeEnsembleClassifier TreeEnsembleRegressor": (
            "nodes_falsenodeids nodes_featureids nodes_hitrates nodes_missing_value_tracks_true nodes_modes "
            "nodes_truenodeids post_transform"
        ),
        "TreeEnsembleClassifier": "class_ids class_nodeids class_treeids class_weights class_weights_as_tensor",
        "TreeEnsembleClassifier TreeEnsembleRegressor": (
            "base_values base_values_as_tensor nodes_hitrates_as_tensor nodes_nodeids nodes_treeids nodes_values "
            "nodes_values_as_tensor"
        ),
        "TreeEnsembleRegressor": (
            "aggregate_function target_ids target_nodeids target_treeids target_weights target_weights_as_tensor"
        ),
    },
    "ai.onnx.preview": {
        "FlexAttention": "prob_mod scale score_mod softmax_precision",
    },
    "ai.onnx.preview.training": {
        "Adagrad": "decay_factor epsilon norm_coefficient",
        "Adam": "alpha beta epsilon norm_coefficient norm_coefficient_post",
        "Gradient": "y zs",
        "Momentum": "alpha beta mode norm_coefficient",
    },
    "com.microsoft": {
        "Attention": "do_rotary mask_filter_value rotary_embedding_dim scale unidirectional",
        "AttnLSTM DynamicQuantizeLSTM": "activation_alpha activation_beta activations clip input_forget",
        "BeamSearch GreedySearch Sampling WhisperBeamSearch": (
            "decoder decoder_start_token_id encoder eos_token_id init_decoder model_type no_repeat_ngram_size "
            "pad_token_id vocab_size"
        ),
        "BeamSearch WhisperBeamSearch": "early_stopping",
        "BiasDropout MurmurHash3": "seed",
        "BiasSoftmax": "axis is_inner_broadcast",
        "BifurcationDetector": "max_ngram_size min_ngram_size",
        "BranchwiseRMSNorm": "epsilon num_branches",
        "CDist": "metric",
        "CausalConvWithState": "activation ndim",
        "CropAndResize": "extrapolation_value mode",
        "DecoderMaskedMultiHeadAttention": "mask_filter_value output_qk scale",
        "DecoderMaskedSelfAttention": "do_rotary mask_filter_value scale",
        "DequantizeLinear QuantizeLinear": "axis",
        "EmbedLayerNormalization": "epsilon mask_index_type",
        "EngramGate": "epsilon",
        "FusedConv NhwcFusedConv": "activation activation_params",
        "FusedGemm": "activation activation_alpha activation_beta activation_gamma alpha beta",
        "FusedMatMul QGemm QLinearLeakyRelu QuickGelu ScaledSiLU SparseToDenseMatMul TransposeMatMul": "alpha",
        "FusedMatMulActivation": "activation activation_alpha activation_axis activation_beta activation_gamma alpha",
        "GatedDeltaNet": "beta_activation chunk_size gate_activation gate_lower_bound qk_l2_norm scale update_rule",
        "GatedRMSNorm": "activation epsilon",
        "GatherBlockQuantized": "block_size quantize_axis",
        "GatherPacked": "packed_type",
        "GemmFloat8": "activation alpha beta",
        "GridSample": "align_corners mode padding_mode",
        "GroupNorm SkipGroupNorm": "activation channels_last epsilon groups",
        "GroupQueryAttention": (
            "causal do_rotary k_norm_epsilon kv_cache_bit_width local_window_size q_norm_epsilon qk_norm_epsilon "
            "qk_output rotary_interleaved scale smooth_softmax softcap"
        ),
        "HyperConnectionPostMix": "num_branches",
        "HyperConnectionPreMix": "reduction_scale",
        "LinearAttention": "chunk_size scale update_rule",
        "LongformerAttention": "num_heads window",
        "MRotaryEmbedding": (
            "interleaved is_packed_batching mrope_layout mrope_section num_heads rotary_embedding_dim scale"
        ),
        "MatMulBlockQuantizedFp4Weight MatMulBlockQuantizedFp8Weight": "block_size",
        "MatMulBnb4": "block_size quant_type training_mode",
        "MatMulFpQ4": "blk_quant_type",
        "MatMulNBits": "accuracy_level bits block_size weight_prepacked",
        "MatMulNBitsMlp": "accuracy_level activation bits block_size epsilon",
        "MatMulNBitsQLoRA": "accuracy_level bits block_size lora_bits lora_block_size",
        "MatMulNBitsQkv": "accuracy_level bits block_size epsilon",
        "MatMulPacked": "activation_type packed_type",
        "MaxpoolWithMask": "storage_order",
        "MoE QMoE": (
            "activation_alpha activation_beta activation_type k normalize_routing_weights swiglu_fusion swiglu_limit "
            "swiglu_limit_after_activation use_sparse_mixer"
        ),
        "MoEGroupRouter": "group_topk n_group router_sentinel top_k topk_group",
        "MoEPacked": (
            "activation_type down_type gate_type k normalize_routing_weights routed_scaling_factor routing_epsilon "
            "up_type"
        ),
        "MultiHeadAttention": "mask_filter_value scale unidirectional",
        "NGramHashMapping VarlenNGramHashMapping": "pad_id reset_on_eos",
        "NGramRepeatBlock": "ngram_size",
        "PackedAttention": "num_heads scale",
        "PackedMultiHeadAttention": "mask_filter_value num_heads scale",
        "PagedAttention": (
            "do_rotary is_causal k_cache_dtype k_quant_type local_window_size qk_norm_epsilon rotary_interleaved "
            "rotary_offset scale softcap v_cache_dtype v_quant_type"
        ),
        "QAttention": "do_rotary mask_filter_value scale unidirectional",
        "QEmbedLayerNormalization SkipLayerNormalization SkipSimplifiedLayerNormalization": "epsilon",
        "QLinearAveragePool": "count_include_pad",
        "QLinearSoftmax": "axis opset",
        "QMoE": (
            "accuracy_level block_size expert_weight_bits fc1_expert_weight_bits fc2_expert_weight_bits "
            "fc3_expert_weight_bits quant_type weights_prepacked"
        ),
        "RelativePositionBias": "is_bidirectional max_distance",
        "RotaryEmbedding": "interleaved is_packed_batching num_heads rotary_embedding_dim scale",
        "Sampling": "custom filter_value min_tokens_to_keep presence_penalty temperature top_p",
        "SparseAttention": "do_rotary rotary_interleaved scale sparse_block_size",
        "SwiGLU": "activation_alpha activation_beta limit round_activation",
        "Tokenizer": "mark mincharnum pad_value separators tokenexp",
        "WhisperBeamSearch": (
            "beginning_timestamp_token_id decoder_output_cross_qk no_speech_token_id no_timestamps_token_id "
            "start_of_lm_token_id transcribe_token_id translate_token_id"
        ),
        "VarlenCausalConvWithState": "activation delta_offset group_size",
        "WordConvEmbedding": "char_embedding_size conv_window_size embedding_size",
    },
    "com.microsoft.nchwc": {
        "AveragePool": "count_include_pad",
        "Conv": "activation activation_params",
        "MaxPool": "storage_order",
        "Upsample": "coordinate_transformation_mode mode",
    },
}


def inert_attributes(domain: str, operator: str) -> list[str]:
    listed = [names for operators, names in _INERT.get(domain, {}).items() if operator in operators.split()]
    # Before opset 6 many operators carried this hint about reusing memory.
    return " ".join(listed).split() + ["consumed_inputs"] * (domain == "")
