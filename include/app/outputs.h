#pragma once

#include "app/run.h"
