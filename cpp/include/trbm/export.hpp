#pragma once

// On Windows a class's TRBM_API leaves out its member templates, so each needs its own.
#if defined(TRBM_STATIC)
#define TRBM_API
#elif defined(_WIN32) && defined(TRBM_BUILDING)
#define TRBM_API __declspec(dllexport)
#elif defined(_WIN32)
#define TRBM_API __declspec(dllimport)
#else
#define TRBM_API __attribute__((visibility("default")))
#endif
