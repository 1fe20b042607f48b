shoal_layer(control shoal_base)
target_link_libraries(shoal_control PRIVATE nlohmann_json::nlohmann_json)
# Ranks link the codec, and should not pay for setting up iostreams.
target_compile_definitions(shoal_control PRIVATE JSON_NO_IO)
