shoal_layer(image shoal_base ${XXHASH_ARCHIVE})
